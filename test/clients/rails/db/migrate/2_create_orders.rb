class CreateOrders < ActiveRecord::Migration[7.2]
  def change
    enable_extension "idgen"
    create_table :orders, id: :bigint, default: -> { "next_snowflake()" } do |t|
      t.text :note
    end
  end
end
