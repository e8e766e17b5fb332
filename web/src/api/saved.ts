import { messageOf } from "../words";
import { ApiError, call } from "./client";

/** As `call`, for a change. If the service could not be reached, the error says that nothing was saved. */
export const saved: typeof call = (request) =>
  call(request).catch((error) => {
    throw error instanceof ApiError && error.isPassing ? new Error(`Not saved. ${messageOf(error)}`) : error;
  });
