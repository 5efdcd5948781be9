create table sales (id integer primary key, region text not null, units integer not null);
create table sales_copy (id integer primary key, region text not null, units integer not null);

insert into sales values (1, 'north', 3), (2, 'south', 12), (3, 'north', 40);
-- Out of date, until the first load.
insert into sales_copy values (1, 'north', 3);
