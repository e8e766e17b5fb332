import { expect, test } from "vitest";
import { Entry, saveAll } from "./saving";

function slowEntry() {
  const requests: { value: string; resolve: (value?: unknown) => void; reject: (error: Error) => void }[] = [];
  const save = (value: string) => new Promise((resolve, reject) => requests.push({ value, resolve, reject }));
  return { entry: new Entry("Size", save), requests };
}

test("what is typed while a save is on its way stays", async () => {
  const { entry, requests } = slowEntry();
  entry.enter("1");
  const saved = entry.commit();
  entry.commit();
  entry.enter("14");
  requests[0]?.resolve();
  await saved;
  expect([requests.length, entry.draft.value]).toEqual([1, { value: "14" }]);
  entry.discard();
});

test("a refused entry stays with its error, holds up signing, and can be sent again", async () => {
  const { entry, requests } = slowEntry();
  entry.enter("16");
  const refused = saveAll();
  requests[0]?.reject(new Error("the service does not answer"));
  expect(await refused).toEqual(["Size"]);
  expect(entry.error.value).toBe("Not saved. The service does not answer.");
  const again = saveAll();
  requests[1]?.resolve();
  expect(await again).toEqual([]);
  expect([requests[1]?.value, entry.draft.value, entry.error.value]).toEqual(["16", null, undefined]);
});
