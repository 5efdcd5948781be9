tests:
  - name: the shop gets an article's price in cents
    sync: items
    given:
      member: erp
      body: { article_no: "00418", name: Wing nut, description: "M8, stainless", list_price: 4.95, active: true }
    expect:
      members:
        shop: { sku: "00418", title: Wing nut, blurb: "M8, stainless", cents: 495 }

  - name: the shop gets no article that is no longer sold
    sync: items
    given:
      member: erp
      body: { article_no: "00419", name: Hand drill, list_price: 19.99, active: false }
    expect:
      members: { shop: null }
