import { Column, Entity, ManyToOne, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';

@Entity('orders')
export class Order {
  @PrimaryColumn({ type: 'bigint', default: () => 'next_snowflake()' })
  id!: string;

  @Column('text')
  note!: string;
}

@Entity('invoices')
export class Invoice {
  @PrimaryColumn({ type: 'bigint', default: () => 'next_snowflake()' })
  id!: string;

  @Column('text')
  note!: string;
}

@Entity('lines')
export class Line {
  @PrimaryGeneratedColumn()
  id!: number;

  @ManyToOne(() => Invoice)
  invoice!: Invoice;
}
