# yaml-language-server: $schema=crossdock.schema.json

# A shop's orders are carried out in an ERP, which has other ids for customers and items. Of the three in in/orders/,
# one is paid and shipped, one is over its customer's credit, and one is out of stock. Try:
#
#   crossdock run
#   cat out/outcomes.ndjson
#   crossdock processes list

include: syncs.yaml

# `crossdock init` made erp.db and shop.db from erp.sql and shop.sql.
systems:
  erp: ${ERP_URL:-sqlite:erp.db}
  shop: ${SHOP_URL:-sqlite:shop.db}

collaborations:
  sales:
    use: sales-order
    orders: { file: in/orders/*.json }
    payments: { file: in/payments/*.csv }
    cancellations: { file: in/cancellations/*.csv }
    outcomes: { name: file, file: out/outcomes.ndjson }
    paymentTimeout: 3d

    # From here on, an order has the ERP's ids.
    customers: { sync: customers, from: shop, to: erp }
    items: { sync: items, from: shop, to: erp }

    # Each is a call, or a list of steps. A crash can repeat a call, so each statement is safe to repeat.
    checkCredit:
      - invoke:
          name: erp
          system: erp
          query: >-
            insert or replace into credit_holds select :number, customer_no, :total from customers
            where customer_no = :customer and credit_limit >= :total +
              (select coalesce(sum(amount), 0) from credit_holds where customer_no = :customer and order_no <> :number)
      - map: { fields: { approved: body.count > 0 } }
    releaseCredit: { system: erp, query: "delete from credit_holds where order_no = :number" }

    # A trigger takes the lines out of stock, whose constraint refuses all of them if one is short.
    reserve:
      system: erp
      query: >-
        insert into reservations select :number, value ->> 'item', sum(value ->> 'qty') from json_each(:lines)
        group by 2 on conflict do nothing
    release: { system: erp, query: "delete from reservations where order_no = :number" }

    charge: { system: erp, query: "insert or ignore into payment_requests values (:number, :customer, :total)" }
    refund: { system: erp, query: "delete from payment_requests where order_no = :number" }
    repay:
      system: erp
      query: insert or ignore into repayments values (:order, :id, :amount)
      params: { order: body.number, id: body.payment.id, amount: body.payment.amount }

    ship:
      system: erp
      query: insert or replace into shipments values (:number, 'SH-' || :number) returning tracking
      one: true
    cancelShipment: { system: erp, query: "delete from shipments where order_no = :number" }

    # A trigger frees the credit that the order held.
    book: { system: erp, query: "insert into invoices values (:number, :customer, :total) on conflict do nothing" }
