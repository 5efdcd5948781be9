import type { LucideIcon } from "lucide-react";
import type { ComponentType } from "react";
import type { Right } from "../../../src/admin/access/rights.ts";

export interface Screen {
  /** As the router spells it. */
  path: string;
  component: ComponentType;
  needs: Right;
  /** Present if it is in the navigation. */
  link?: { label: string; icon: LucideIcon; to: string };
}

export const screens: Screen[] = [];
