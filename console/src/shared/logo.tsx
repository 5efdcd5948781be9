export function Logo({ size = 26 }: { size?: number }) {
  return (
    <img src={document.querySelector<HTMLLinkElement>("link[rel=icon]")!.href} width={size} height={size} alt="" />
  );
}
