// The work of projects/process.yaml, for the peer to do and for the bench to check against.
export const orderOf = (n) => ({
  id: (Math.imul(n, 0x9e3779b1) >>> 0).toString(16).padStart(8, "0"),
  sku: `SKU-${n % 9973}`,
  qty: 1 + (n % 20),
  cents: 100 + (n % 5000),
});
export const paymentOf = (n) => ({ order: orderOf(n).id, cents: n % 7000 });

export const reserve = ({ id, qty, cents }) => ({ reservation: `R-${id}`, due: qty * cents });
export const invoice = ({ reservation, due, paid }) => ({ invoice: `I-${reservation}`, open: due - paid });
export const ship = ({ id, sku, invoice, open }) => ({ id, parcel: `${sku}/${invoice}`, open });

export function shipmentOf(n) {
  const order = orderOf(n);
  return ship({ ...order, ...invoice({ ...reserve(order), paid: paymentOf(n).cents }) });
}
