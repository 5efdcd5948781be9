import { createContext, use } from "react";
import type { Right } from "../../../src/admin/access/rights.ts";
import type { Session } from "../../../src/admin/shapes/access.ts";

export interface CurrentLogin extends Session {
  may: (right: Right) => boolean;
  logOut: () => Promise<void>;
}

export const LoginContext = createContext<CurrentLogin | undefined>(undefined);

/** Who is logged in. The shell is only ever shown to somebody who is, or was a moment ago. */
export function useLogin(): CurrentLogin {
  return use(LoginContext)!;
}
