import { useQuery } from "@tanstack/react-query";

/** A dry run, made once each time that its dialog opens: it may read a million messages. */
export function usePreview<T>(name: unknown, opened: boolean, run: (signal: AbortSignal) => Promise<T>) {
  return useQuery<T>({
    queryKey: ["preview", name, opened],
    queryFn: ({ signal }) => run(signal),
    enabled: opened,
    staleTime: "static",
    gcTime: 0,
    // The dialog keeps its content while it fades out.
    placeholderData: (before) => (opened ? undefined : before),
  });
}
