class AdoptInvoices < ActiveRecord::Migration[7.2]
  def up
    execute "SELECT idgen.adopt('invoices', 'id', widen => true)"
  end

  def down
    execute "SELECT idgen.unadopt('invoices', 'id')"
  end
end
