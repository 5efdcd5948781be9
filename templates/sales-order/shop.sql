create table accounts (id integer primary key autoincrement, name text not null, email text);
create table products (id integer primary key autoincrement, sku text not null, name text not null);

insert into accounts values (1, 'Example Tools GmbH', 'orders@tools.example'), (2, 'Example Garden SARL', 'achats@garden.example');
insert into products values (1, 'BOLT-M8', 'Hex bolt'), (2, 'DRILL-H', 'Hand drill');
