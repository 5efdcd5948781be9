create table products (
  id integer primary key autoincrement,
  sku text not null unique,
  title text not null,
  blurb text,
  cents integer
);

insert into products values
  (1, '00417', 'Hex bolt', 'M8 x 40', 35),
  (2, 'GIFT-25', 'Gift card', 'For any purchase', 2500);
