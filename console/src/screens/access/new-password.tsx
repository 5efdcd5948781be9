import { PasswordInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { PASSWORD_LENGTH } from "../../../../src/admin/access/rights.ts";

/** The two fields in which a password is chosen. The browser sends no form in which they differ. */
export function useNewPassword(autoFocus = false) {
  const [password, setPassword] = useInputState("");
  const [again, setAgain] = useInputState("");
  const fault = again === password ? "" : "The two passwords differ.";
  const common = { autoComplete: "new-password", required: true, withAsterisk: false };
  const fields = (
    <>
      <PasswordInput
        {...common}
        label="New password"
        description={`At least ${PASSWORD_LENGTH.min} characters, such as a few unrelated words.`}
        minLength={PASSWORD_LENGTH.min}
        autoFocus={autoFocus}
        value={password}
        onChange={setPassword}
      />
      <PasswordInput
        {...common}
        ref={(input) => input?.setCustomValidity(fault)}
        label="Once more"
        error={!password.startsWith(again) && fault}
        value={again}
        onChange={setAgain}
      />
    </>
  );
  return { password, fields };
}
