import { describeEngines, sqlite } from "../support/databases.ts";
import { linkSuite } from "../support/link-suite.ts";

describeEngines([sqlite], "a sync's link to a table", linkSuite);
