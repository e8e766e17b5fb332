import { Heading } from "../../components/Section";
import { Keys } from "./Keys";
import { Users } from "./Users";

export function UsersPage() {
  return (
    <div class="sheet">
      <Heading title="Users" />
      <Users />
      <Keys />
    </div>
  );
}
