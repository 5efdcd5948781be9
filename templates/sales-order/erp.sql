create table customers (
  customer_no integer primary key autoincrement,
  name text not null,
  email text,
  credit_limit decimal(12, 2) default 100
);
create table articles (article_no integer primary key autoincrement, sku text not null, name text not null);
create table stock (article_no integer primary key, free integer not null constraint in_stock check (free >= 0));

create table credit_holds (order_no text primary key, customer_no integer not null, amount decimal(12, 2) not null);
create table reservations (
  order_no text,
  article_no integer references stock,
  qty integer not null,
  primary key (order_no, article_no)
);
create table payment_requests (order_no text primary key, customer_no integer not null, amount decimal(12, 2) not null);
create table repayments (order_no text, payment text, amount decimal(12, 2) not null, primary key (order_no, payment));
create table shipments (order_no text primary key, tracking text not null);
create table invoices (order_no text primary key, customer_no integer not null, amount decimal(12, 2) not null);

create trigger reserve after insert on reservations begin
  update stock set free = free - new.qty where article_no = new.article_no;
end;
create trigger release after delete on reservations begin
  update stock set free = free + old.qty where article_no = old.article_no;
end;
create trigger book after insert on invoices begin
  delete from credit_holds where order_no = new.order_no;
end;

insert into customers values
  (7001, 'Example Garden SARL', 'achats@garden.example', 50),
  (7002, 'Example Tools GmbH', 'orders@tools.example', 5000);
insert into articles values (417, 'BOLT-M8', 'Hex bolt'), (419, 'DRILL-H', 'Hand drill');
insert into stock values (417, 1000), (419, 5);
