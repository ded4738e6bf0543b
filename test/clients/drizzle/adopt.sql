SELECT idgen.adopt('invoices', 'id', widen => true);
