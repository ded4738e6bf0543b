# Both keys are of the domain. Only the cart's gets a default of its own.
class GiveCartsADefault < ActiveRecord::Migration[7.2]
  def up
    create_table :baskets, id: :snowflake
    create_table :carts, id: :snowflake
    change_column_default :carts, :id, -> { "next_snowflake()" }
  end

  def down
    drop_table :baskets
    drop_table :carts
  end
end
