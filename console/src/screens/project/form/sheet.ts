import { type ComponentType, createContext, type ReactNode, use } from "react";
import type { Form } from "../../../../../src/admin/shapes/forms.ts";
import type { PlacedFault } from "../draft/check.ts";
import type { Edit } from "../text/edits.ts";
import type { Path, Tree } from "../text/tree.ts";
import type { Value } from "../text/write.ts";

/** Where a value is, and how it is shown. */
export interface Spot {
  path: Path;
  label: string;
  /** Left empty, it is taken out of the file. */
  optional?: boolean;
  /** A row has its label at the left; a card has a heading; what is bare has no label that can be seen. */
  frame?: "row" | "card" | "bare";
  /** Buttons that belong to it. */
  tools?: ReactNode;
}

export type FieldProps<F = Form> = Spot & { form: F };

/** The file that the forms on the screen change. */
export interface Sheet {
  root: Tree | undefined;
  faults: PlacedFault[];
  /** The path of the field that a link asked for. */
  asked: Path;
  edit: (edit: Edit, subject?: Path) => void;
  /** Sets a value, which if it is new goes among its neighbours as a reader would expect. */
  set: (path: Path, value: Value, typing?: boolean) => void;
  /** The form of any value. Forms hold one another, and this keeps their files from doing so. */
  Field: ComponentType<FieldProps>;
}

export const SheetContext = createContext<Sheet | undefined>(undefined);
export const useSheet = () => use(SheetContext)!;

/** For the element that stands for a path. */
export const marker = (path: Path) => ({ "data-path": JSON.stringify(path) });

/** Once the screen has caught up, puts the focus in the field at a path, or else in the nearest around it. */
export function focusOn(path: Path, wanted = "input, textarea"): void {
  requestAnimationFrame(() => {
    const marked = [...document.querySelectorAll<HTMLElement>("[data-path]")];
    const around = path.map((_, index) => JSON.stringify(path.slice(0, path.length - index)));
    const holder = around.map((key) => marked.findLast(({ dataset }) => dataset.path === key)).find(Boolean);
    const target = holder?.querySelector<HTMLElement>(wanted) ?? holder?.querySelector<HTMLElement>("button:enabled");
    target?.focus({ preventScroll: true });
    const { top, bottom } = target?.getBoundingClientRect() ?? { top: 200, bottom: 200 };
    if (top < 140 || bottom > innerHeight - 60) target!.scrollIntoView({ block: "center" });
  });
}
