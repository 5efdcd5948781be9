create table customers (
  customer_no integer primary key autoincrement,
  name text not null,
  email text,
  credit_limit decimal(12, 2),
  street text,
  city text,
  postcode text,
  phone text
);

insert into customers values
  (5001, 'Example Tools GmbH', 'orders@tools.example', 25000, 'Hafenstraße 1', 'Hamburg', '20457', '+49 40 66969 001'),
  (5002, 'Demo Marine Inc.', 'buying@marine.example', 8000.50, '12 Dock Street', 'Boston', '02110', null);
