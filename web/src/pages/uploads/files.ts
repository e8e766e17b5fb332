// The files that were dropped or chosen, and which of them travel together.

import { counted } from "../../amounts";

export interface Picked {
  file: File;
  /** The dropped or chosen folder that it lies in. */
  folder?: string;
}

export interface Bundle {
  name: string;
  files: File[];
}

const ARCHIVE = /\.(zip|tar|tgz|tar\.(gz|bz2|xz))$/i;
const TABLE = /\.(csv|tsv|xlsx)$/i;

/** A table that comes by itself is meant as facts. As an upload, it would be kept where no patient's erasure finds it. */
export const loneTable = ([first, ...others]: Picked[]): File | undefined =>
  first && !others.length && TABLE.test(first.file.name) ? first.file : undefined;

/** An archive is an upload of its own. All else goes as one, since the series of a study may lie in several folders. */
export function bundled(picked: Picked[]): Bundle[] {
  const isAlone = ({ file, folder }: Picked) => !folder && ARCHIVE.test(file.name);
  const archives = picked.filter(isAlone).map(({ file }) => ({ name: file.name, files: [file] }));
  const rest = picked.filter((each) => !isAlone(each));
  const [first, ...others] = new Set(rest.map(({ file, folder }) => folder ?? file.name));
  if (first === undefined) return archives;
  const name = others.length ? `${first} and ${counted(others.length, "other")}` : first;
  return [...archives, { name, files: rest.map(({ file }) => file) }];
}

async function filesIn(entry: FileSystemEntry): Promise<File[]> {
  if (entry.isFile)
    return [await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: File[][] = [];
  // A folder's entries come a hundred at a time, until none does.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return found.flat();
    found.push(...(await Promise.all(entries.map(filesIn))));
  }
}

async function pickedOf(item: DataTransferItem): Promise<Picked[]> {
  const entry = item.webkitGetAsEntry();
  if (entry?.isDirectory) return (await filesIn(entry)).map((file) => ({ file, folder: entry.name }));
  const file = item.getAsFile();
  return file ? [{ file }] : [];
}

/** Call it within the drop event: the browser empties the items afterwards. */
export async function dropped(transfer: DataTransfer): Promise<Picked[]> {
  return (await Promise.all([...transfer.items].map(pickedOf))).flat();
}

export const chosen = (files: File[]): Picked[] =>
  files.map((file) => ({ file, folder: file.webkitRelativePath.split("/")[0] || undefined }));
