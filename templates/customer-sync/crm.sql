create table contacts (
  contact_id integer primary key autoincrement,
  full_name text not null,
  mail text,
  credit_limit decimal(12, 2)
);
create table addresses (
  address_id integer primary key,
  contact_id integer not null references contacts on delete cascade,
  type text not null,
  street text,
  city text,
  zip text,
  country text
);
create table phones (
  contact_id integer not null references contacts on delete cascade,
  type text not null,
  number text not null,
  primary key (contact_id, type)
);

insert into contacts (contact_id, full_name, mail) values
  (1, 'Example Tools GmbH', 'orders@tools.example'),
  (2, 'Sample Cycles SARL', 'achats@cycles.example');
insert into addresses (contact_id, type, street, city, zip, country) values
  (1, 'billing', 'Hafenstraße 1', 'Hamburg', '20457', 'DE'),
  (1, 'shipping', 'Lagerweg 7', 'Dresden', '01067', 'DE'),
  (2, 'billing', '3 rue du Port', 'Lyon', '69002', 'FR');
insert into phones values (2, 'main', '+33 4 65 71 00 01'), (2, 'mobile', '+33 6 39 98 00 01');
