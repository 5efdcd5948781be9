const turns = new WeakMap<object, Promise<unknown>>();

/** Does the work once all that was begun earlier for this subject has ended. */
export function inTurn<T>(subject: object, work: () => Promise<T>): Promise<T> {
  const done = (turns.get(subject) ?? Promise.resolve()).then(work);
  turns.set(
    subject,
    done.catch(() => {}),
  );
  return done;
}
