import { describeEngines, mariadb, postgres } from "../../support/databases.ts";
import { linkSuite } from "../../support/link-suite.ts";
import { odbcEngines } from "../../support/odbc.ts";

describeEngines([postgres, mariadb, ...odbcEngines], "a sync's link to a table", linkSuite);
