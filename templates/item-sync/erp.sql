create table articles (
  article_no text primary key,
  name text not null,
  description text,
  unit text,
  list_price decimal(10, 2),
  active boolean
);

insert into articles values
  ('00417', 'Hex bolt', null, 'piece', 0.35, true),
  ('00418', 'Wing nut', 'M8, stainless', 'piece', 4.95, true),
  ('00419', 'Hand drill', null, 'piece', 19.99, false);
