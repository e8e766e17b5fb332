import { ApiError, PAGE_HEADER, type Schemas } from "../../api/client";
import type { Bundle } from "./files";

const ACCEPTED = 202;

/** Resolves to the study's id. Only XMLHttpRequest tells how much of a body has gone. */
export function send({ name, files }: Bundle, onProgress: (share: number) => void, signal: AbortSignal) {
  const body = new FormData();
  for (const file of files) body.append("files", file, file.name);
  const request = new XMLHttpRequest();
  request.open("POST", "/v1/studies");
  request.responseType = "json";
  const headers = { ...PAGE_HEADER, "X-Label": encodeURIComponent(name) };
  for (const [header, value] of Object.entries(headers)) request.setRequestHeader(header, value);
  request.upload.addEventListener("progress", (event) => onProgress(event.loaded / (event.total || 1)));
  signal.addEventListener("abort", () => request.abort());
  return new Promise<string>((resolve, reject) => {
    request.addEventListener("loadend", () => {
      if (request.status === ACCEPTED) resolve((request.response as Schemas["Accepted"]).id);
      else if (request.status) reject(new ApiError(request.status, request.response ?? {}));
      else reject(new Error("the upload was cut off"));
    });
    request.send(body);
  });
}
