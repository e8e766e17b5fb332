type Wanted = Partial<Pick<HTMLInputElement, "accept" | "multiple" | "webkitdirectory">>;

/** Opens the browser's file dialog. Resolves to no files if it is cancelled. */
export function chooseFiles(wanted: Wanted): Promise<File[]> {
  const input = Object.assign(document.createElement("input"), { type: "file" }, wanted);
  return new Promise((resolve) => {
    for (const kind of ["change", "cancel"]) input.addEventListener(kind, () => resolve([...(input.files ?? [])]));
    input.click();
  });
}
