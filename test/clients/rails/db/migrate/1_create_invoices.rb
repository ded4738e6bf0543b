# The application before it met idgen.
class CreateInvoices < ActiveRecord::Migration[7.2]
  def change
    create_table :invoices, id: :serial do |t|
      t.text :note
    end
    create_table :lines do |t|
      t.references :invoice, type: :integer, foreign_key: true
    end
  end
end
