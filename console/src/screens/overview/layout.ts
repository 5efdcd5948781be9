import { Graph as Dagre, layout, type EdgeLabel, type GraphLabel, type NodeLabel, type Point } from "@dagrejs/dagre";
import type { Edge, Graph, Node } from "./graph.ts";

export interface Box extends Point {
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  /** By their centres. */
  boxes: Map<string, Box>;
  /** For each edge, where it passes the columns between its ends. */
  bends: Point[][];
}

const MARGIN = 6;

/** No size depends on a number, so nothing moves when one changes. */
function sizeOf({ kind }: Node) {
  if (kind === "flow") return { width: 192, height: 52 };
  return kind === "topic" ? { width: 124, height: 34 } : { width: 164, height: 46 };
}

export function layOut({ nodes, edges }: Graph): Layout {
  const graph = new Dagre<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ rankdir: "LR", nodesep: 12, edgesep: 8, ranksep: 36, marginx: MARGIN, marginy: MARGIN });
  for (const node of nodes) graph.setNode(node.id, sizeOf(node));
  for (const { from, to } of edges) graph.setEdge(from, to, {});
  layout(graph);
  return {
    width: graph.graph().width!,
    height: graph.graph().height!,
    boxes: new Map(nodes.map(({ id }) => [id, graph.node(id) as Box])),
    // dagre gives a point for each gap and each column, and one at either end.
    bends: edges.map(({ from, to }) =>
      graph
        .edge(from, to)
        .points!.slice(1, -1)
        .filter((_, at) => at % 2 === 1),
    ),
  };
}

/** Moves the columns apart, to fill a width. */
export function spread(laid: Layout, room: number): Layout {
  const xs = [...laid.boxes.values()].map(({ x }) => x);
  const [left, right] = [Math.min(...xs), Math.max(...xs)];
  if (room <= laid.width || left === right) return laid;
  const factor = Math.min(1.7, 1 + (room - laid.width) / (right - left));
  const move = <P extends Point>(point: P): P => ({ ...point, x: left + (point.x - left) * factor });
  return {
    height: laid.height,
    width: Math.floor(laid.width + (right - left) * (factor - 1)),
    boxes: new Map([...laid.boxes].map(([id, box]) => [id, move(box)])),
    bends: laid.bends.map((points) => points.map(move)),
  };
}

/** An SVG path, from the side of one box to that of the other. */
export function pathOf({ boxes, bends }: Layout, { from, to }: Edge, index: number): string {
  const [start, end] = [boxes.get(from)!, boxes.get(to)!];
  const way = Math.sign(end.x - start.x);
  const points = [
    { x: start.x + (way * start.width) / 2, y: start.y },
    // Level across the whole column, so as to touch none of its boxes.
    ...bends[index].flatMap(({ x, y }) => [-1, 1].map((side) => ({ x: x + side * way * halfColumn(boxes, x), y }))),
    { x: end.x - way * (end.width / 2 + 1), y: end.y },
  ];
  return points
    .map(({ x, y }, at) => {
      if (at === 0) return `M${x} ${y}`;
      const middle = (points[at - 1].x + x) / 2;
      return `C${middle} ${points[at - 1].y} ${middle} ${y} ${x} ${y}`;
    })
    .join("");
}

function halfColumn(boxes: Layout["boxes"], x: number): number {
  return Math.max(0, ...[...boxes.values()].map((box) => (Math.abs(box.x - x) < 1 ? box.width / 2 : 0)));
}
