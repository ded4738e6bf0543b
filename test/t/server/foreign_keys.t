# A new column of type snowflake gives every row a new ID, so it cannot be a foreign key.
use strict;
use warnings;
use IdgenTest;
use Test::More;

my $node = new_node('main');
$node->sql(<<~'SQL');
    CREATE TABLE parent (id snowflake PRIMARY KEY);
    CREATE DOMAIN parent_id AS snowflake;
    CREATE TABLE child (n integer);
    CREATE TABLE parted (n integer) PARTITION BY LIST (n);
    CREATE TABLE part PARTITION OF parted DEFAULT;
    CREATE TABLE empty ();
    INSERT INTO child VALUES (1);
    INSERT INTO parted VALUES (1);
    SQL

like($node->error("ALTER TABLE $_"), qr/23503:.*HINT:\s+Use\ bigint/sx, "refused: $_") for (
    'child ADD p snowflake REFERENCES parent',
    'child ADD p parent_id REFERENCES parent',
    'child ADD p snowflake REFERENCES parent, ALTER n TYPE numeric',
    'parted ADD p snowflake REFERENCES parent');
is($node->error("BEGIN; $_"), q{}, "allowed: $_") for (
    'ALTER TABLE child ADD id snowflake PRIMARY KEY',
    'ALTER TABLE child ADD p bigint REFERENCES parent, ADD id snowflake',
    'ALTER TABLE child ADD p snowflake DEFAULT NULL REFERENCES parent, ADD id snowflake',
    'ALTER TABLE empty ADD p snowflake REFERENCES parent',
    'ALTER TABLE empty ADD p snowflake REFERENCES parent; INSERT INTO empty VALUES (NULL); ALTER TABLE empty ADD id snowflake');

done_testing;
