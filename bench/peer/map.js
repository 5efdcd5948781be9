/** What projects/relay.yaml does, by hand. */
export function toSale(order) {
  let total = 0;
  const items = [];
  for (const { sku, qty, unit_price } of order.lines) {
    items.push({ item: sku, quantity: qty });
    total += unit_price * qty;
  }
  const { order_id: id, customer: name, email: mail, currency: ccy } = order;
  return { id, name, mail, country: order.country.toUpperCase(), city: order.address.city, ccy, items, total };
}
