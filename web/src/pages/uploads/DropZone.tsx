import "./uploads.css";
import { useEffect, useState } from "preact/hooks";
import { hasOpenDialog } from "../../components/dialogs";
import { toast, toastError } from "../../components/toasts";
import { askToImport } from "../programme/importing";
import { dropped, loneTable, type Picked } from "./files";
import { startUploads } from "./uploads";

const isOnFileInput = ({ target }: DragEvent) => target instanceof HTMLInputElement && target.type === "file";

async function receive(picked: Picked[], showsUploads: boolean) {
  const table = loneTable(picked);
  if (table) return askToImport(table);
  startUploads(picked);
  if (picked.length && !showsUploads) toast("The worklist shows how the upload goes.");
}

/** Takes scans anywhere in the window, where the browser would else leave the page to show the file. */
export function DropZone({ showsUploads }: { showsUploads: boolean }) {
  const [isOver, setOver] = useState(false);

  useEffect(() => {
    function take(event: DragEvent) {
      const transfer = event.dataTransfer;
      if (!transfer?.types.includes("Files") || isOnFileInput(event)) return;
      event.preventDefault();
      if (hasOpenDialog()) {
        transfer.dropEffect = "none";
        return;
      }
      setOver(event.type === "dragover");
      if (event.type !== "drop") return;
      dropped(transfer)
        .then((picked) => receive(picked, showsUploads))
        .catch(toastError);
    }

    const leaving = new AbortController();
    const { signal } = leaving;
    addEventListener("dragover", take, { signal });
    addEventListener("drop", take, { signal });
    addEventListener("dragleave", (event) => event.relatedTarget || setOver(false), { signal });
    return () => leaving.abort();
  }, [showsUploads]);

  return isOver ? <div class="drop-zone">Drop to upload</div> : null;
}
