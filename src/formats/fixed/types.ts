import { branchesOf } from "../nest/options.ts";
import type { FixedOptions } from "./declaration.ts";
import type { Group, Item, Leaf, Table } from "./plan.ts";

function typeOf(item: Leaf | Group | Table): string {
  if (item.kind === "group") return `{ ${item.items.flatMap((inner) => membersOf(inner)).join(" ")} }`;
  if (item.kind === "table") return `${typeOf(item.item)}[]`;
  if (item.kind === "text" || item.kind === "bytes") return item.kind === "text" ? "string" : "Buffer";
  return (item.scale ?? Number(item.point ?? 0)) > 0 ? "$Decimal" : "number";
}

function membersOf(item: Item, optional = false): string[] {
  if (item.kind === "views") {
    const chosen = item.views.length > 1 && item.views[0].when !== undefined;
    return item.views.flatMap((view) => membersOf(view.item, optional || chosen));
  }
  if (item.name !== "") return [`${JSON.stringify(item.name)}${optional ? "?" : ""}: ${typeOf(item)};`];
  return item.kind === "group" ? item.items.flatMap((inner) => membersOf(inner, optional)) : [];
}

/** The TypeScript type of a copybook's records. */
export function bodyType(options: FixedOptions): string | undefined {
  const { copybook, shapes, group, layouts } = options;
  if (copybook === undefined || !shapes) return undefined;
  if (group) {
    const row = typeOf(shapes[0].root);
    const shared = [...group.by, ...(group.shared ?? [])].map((name) => JSON.stringify(name)).join(" | ");
    return `(Pick<${row}, ${shared}> & { ${JSON.stringify(group.into)}: Omit<${row}, ${shared}>[] })`;
  }
  if (!layouts) return typeOf(shapes[0].root);
  const branches = branchesOf(options);
  const treeOf = (layout: number): string => {
    const held = branches.flatMap(({ name, parent, occurs }, at) =>
      parent === layout
        ? `${JSON.stringify(name)}: ${treeOf(at)}${{ many: "[]", one: "", optional: " | null" }[occurs]};`
        : [],
    );
    return `{ ${[...membersOf(shapes[layout].root), ...held].join(" ")} }`;
  };
  const tops = branches.flatMap(({ parent, skip }, at) => (parent < 0 && !skip ? treeOf(at) : []));
  // Which of several a record is depends on a value, and no type says so.
  return tops.length === 1 ? tops[0] : undefined;
}
