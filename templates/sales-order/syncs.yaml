# These keep customers and items alike in both systems, and so know each one's id in each.
collaborations:
  customers:
    use: customer-sync
    members:
      shop: { system: shop, table: accounts, id: id, changes: trigger }
      erp: { system: erp, table: customers, id: customer_no, changes: trigger }

  items:
    use: item-sync
    members:
      shop: { system: shop, table: products, id: id, changes: trigger }
      erp: { system: erp, table: articles, id: article_no, changes: trigger }
