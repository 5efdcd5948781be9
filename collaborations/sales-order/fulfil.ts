import { dec, defineProcess, type Decimal, type ProcessError, type ProcessHub } from "crossdock";

/** The names of the flows and topics of this use. One is absent if the project has not filled its role. */
type Settings = Record<"reserve" | "release" | "charge" | "refund" | "ship" | "cancelShipment" | "outcomes", string> &
  Partial<
    Record<"checkCredit" | "releaseCredit" | "payments" | "receive" | "repay" | "cancellations" | "book", string>
  > & {
    paymentTimeout: string;
  };

/** What each flow is given: the order, and the answers so far. An undo also has that of its own call. */
interface Progress extends SalesOrder {
  total: Decimal;
  credit?: { approved?: unknown } | null;
  reservation?: unknown;
  charge?: unknown;
  paid: Decimal;
  shipment?: unknown;
}

function stop(code: string, message: string): never {
  throw Object.assign(new Error(message), { code });
}

function cancelled({ reason }: SalesCancellation): never {
  stop("sales.cancelled", `the order was cancelled${reason ? `: ${reason}` : ""}`);
}

/** Takes payments until they cover the order's total. */
async function collect(order: Progress, hub: ProcessHub, settings: Settings): Promise<void> {
  if (!settings.payments || !settings.receive || order.total.eq(0)) return;
  const late = hub.sleep(settings.paymentTimeout);
  const cancellation = settings.cancellations
    ? [hub.waitFor(settings.cancellations).then((cancellation: SalesCancellation) => ({ cancellation }))]
    : [];
  while (order.paid.lt(order.total)) {
    const paid = hub.waitFor(settings.payments).then((payment: SalesPayment) => ({ payment }));
    const next = await Promise.race([...cancellation, paid, late]);
    if (!next) stop("sales.unpaid", `the order was not paid in full within ${settings.paymentTimeout}`);
    if ("cancellation" in next) cancelled(next.cancellation);
    const { payment } = next;
    await hub.call(settings.receive, { ...order, payment }, { undo: settings.repay });
    if (payment.currency && order.currency && payment.currency !== order.currency)
      stop("sales.currency", `the order is in ${order.currency}, and a payment in ${payment.currency}`);
    order.paid = order.paid.plus(payment.amount);
  }
}

export default defineProcess<SalesOrder, SalesOutcome, Settings>(async (given, hub, settings) => {
  const total = given.lines.reduce((sum, { qty, price }) => sum.plus(price.times(qty)), dec(0));
  const order: Progress = { ...given, total, paid: dec(0) };
  const tell = async (outcome: Omit<SalesOutcome, "order" | "total" | "paid">, when?: "undone") => {
    const whole = { order: order.number, total, paid: order.paid, ...outcome };
    await hub.publish(settings.outcomes, whole, { unmatched: "filter", when });
    return whole;
  };

  let step = "checkCredit";
  try {
    if (settings.checkCredit) {
      order.credit = await hub.call(settings.checkCredit, order, {
        undo: settings.releaseCredit
          ? { flow: settings.releaseCredit, body: (credit) => ({ ...order, credit }) }
          : undefined,
      });
      if (order.credit?.approved !== true)
        stop("sales.credit_refused", "the credit check did not answer approved: true");
    }

    step = "reserve";
    order.reservation = await hub.call(settings.reserve, order, {
      undo: { flow: settings.release, body: (reservation) => ({ ...order, reservation }) },
    });

    step = "charge";
    order.charge = await hub.call(settings.charge, order, {
      undo: { flow: settings.refund, body: (charge) => ({ ...order, charge }) },
    });
    await collect(order, hub, settings);

    step = "ship";
    if (settings.cancellations)
      await hub.waitFor(settings.cancellations, { timeout: "0" }).then(cancelled, () => undefined);
    order.shipment = await hub.call(settings.ship, order, {
      undo: { flow: settings.cancelShipment, body: (shipment) => ({ ...order, shipment }) },
    });

    step = "book";
    if (settings.book) await hub.call(settings.book, order);
  } catch (error) {
    await tell({ status: "rejected", step, code: (error as ProcessError).code }, "undone");
    throw error;
  }
  return tell({ status: "shipped", shipment: order.shipment });
});
