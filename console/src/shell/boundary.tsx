import { Button } from "@mantine/core";
import { Bug } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Page } from "../shared/page.tsx";
import { Empty } from "../shared/states.tsx";

interface Props {
  path: string;
  children: ReactNode;
}

/** Keeps a screen that fails from taking the navigation with it. */
export class Boundary extends Component<Props, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override componentDidUpdate({ path }: Props) {
    if (path !== this.props.path && this.state.error) this.setState({ error: undefined });
  }

  override render() {
    if (!this.state.error) return this.props.children;
    const reload = <Button onClick={() => location.reload()}>Reload</Button>;
    return (
      <Page title="This screen failed">
        <Empty icon={Bug} title={this.state.error.message} action={reload}>
          The hub and its messages are not affected. If crossdock has just been updated, reloading mends this.
        </Empty>
      </Page>
    );
  }
}
