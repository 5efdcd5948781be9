import { list } from "../../shared/format.ts";

const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const NAMED: Record<string, string> = {
  "@hourly": "0 * * * *",
  "@daily": "0 0 * * *",
  "@weekly": "0 0 * * 0",
  "@monthly": "0 0 1 * *",
};
const NUMBERS = /^\d+(,\d+)*$/;

function dayOf(text: string): string | undefined {
  return /^[0-7]$/.test(text) ? DAYS[Number(text) % 7] : DAYS.find((day) => day.slice(0, 3).toLowerCase() === text);
}

function weekdays(field: string): string | undefined {
  const ranges = field.split(",").map((range) => range.split("-").map(dayOf));
  return ranges.flat().includes(undefined) ? undefined : list(ranges.map((ends) => ends.join(" to ")));
}

function daysOf(date: string, weekday: string): string | undefined {
  if (date === "*") return weekday === "*" ? "every day" : weekdays(weekday)?.replace(/^/, "every ");
  if (weekday !== "*") return undefined;
  if (date === "l") return "on the last day of each month";
  return NUMBERS.test(date) ? `on day ${list(date.split(","))} of each month` : undefined;
}

function paceOf(minute: string, hour: string): string | undefined {
  const step = (field: string, whole: number) => {
    const size = field === "*" ? 1 : Number(/^\*\/(\d+)$/.exec(field)?.[1]);
    // Any other step is cut short at the end of the hour or day.
    return whole % size === 0 ? size : undefined;
  };
  const every = (size: number, unit: string) => (size === 1 ? `every ${unit}` : `every ${size} ${unit}s`);
  const [minutes, hours] = [step(minute, 60), step(hour, 24)];
  if (minutes && hours === 1) return every(minutes, "minute");
  if (!hours || !/^\d+$/.test(minute)) return undefined;
  return `${every(hours, "hour")}, ${Number(minute) === 0 ? "on the hour" : `at ${Number(minute)} past`}`;
}

/** A schedule in words. A cron line that has no plain ones is left as it is, and its next runs speak for it. */
export function scheduleWords(when: string): string {
  const text = when.trim().toLowerCase();
  const [minute, hour, date, month, weekday, ...rest] = (NAMED[text] ?? text).split(/\s+/);
  const days = month === "*" && weekday && rest.length === 0 ? daysOf(date, weekday) : undefined;
  if (!days) return when;
  if (/^\d+$/.test(minute) && NUMBERS.test(hour))
    return `${days} at ${list(hour.split(",").map((one) => `${one.padStart(2, "0")}:${minute.padStart(2, "0")}`))}`;
  const pace = paceOf(minute, hour);
  if (!pace) return when;
  return days === "every day" ? pace : `${pace}, ${days.replace(/^every /, "")}`;
}
