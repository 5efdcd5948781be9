import { defineProcess } from "crossdock";
import { fulfil, type Order } from "./order.ts";

export default defineProcess<Order>((order, hub) => fulfil(order, hub, false).then(() => 1));
