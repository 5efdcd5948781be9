# yaml-language-server: $schema=crossdock.schema.json

# An ERP and a shop have items, each with its own ids and its own shape. Try:
#
#   crossdock run
#   sqlite3 erp.db "update articles set list_price = 0.39 where article_no = '00417'"
#   sqlite3 shop.db "update products set blurb = 'Zinc plated' where sku = '00417'"
#   crossdock run
#   crossdock xref items erp 00417

# `crossdock init` made erp.db and shop.db from erp.sql and shop.sql. For your own databases, set ERP_URL and SHOP_URL in
# the environment or in .env, as postgres://hub:secret@db.example.com/erp.
systems:
  erp: ${ERP_URL:-sqlite:erp.db}
  shop: ${SHOP_URL:-sqlite:shop.db}

collaborations:
  items:
    # It brings the canonical Item: sku, name, description, gtin, category, unit, weight, price, currency, active and
    # prices (list, price, currency). Items that both systems have already are joined by sku.
    use: item-sync
    members:
      # Its shape is close to the canonical one, so names are enough. What is not listed has the same name, or no column.
      erp:
        system: erp
        table: articles
        id: article_no
        changes: trigger
        owns: [price] # a change elsewhere is put back
        fields: { sku: article_no, price: list_price }

      # It counts in cents, so it needs maps.
      shop:
        system: shop
        table: products
        id: id
        changes: trigger
        where: body.active !== false # what is no longer sold leaves the shop, and stays in the ERP
        in: fromShop
        out: toShop

maps:
  fromShop:
    to: Item
    fields:
      sku: body.sku
      name: body.title
      description: body.blurb
      price: "body.cents === null ? null : dec(body.cents).div(100)"

  toShop:
    from: Item
    fields:
      sku: body.sku
      title: body.name
      blurb: body.description
      cents: body.price?.times(100).round(0)
