import { sightOf, type Sight } from "../admin/masking/sight.ts";
import { withOffice, type LocalOffice, type Revealing } from "./office.ts";
import { printError, type Common } from "./output.ts";

const UNSURE =
  "The project does not load, so keys and content are masked: any field may be sensitive. --reveal shows them.";

/** For a command that shows keys or content. With `--reveal`, its login sees the sensitive fields too. */
export function withSight(
  options: Common & Revealing,
  work: (office: LocalOffice, sight: Sight) => Promise<void>,
): Promise<void> {
  return withOffice(options, async (office) => {
    office.login.rights.sensitive = options.reveal;
    const sight = await sightOf(office);
    if (sight.unsure) printError(UNSURE);
    await work(office, sight);
  });
}
