import "./styles/theme.css";
import "./styles/base.css";
import "./styles/components.css";
import { render } from "preact";
import { App } from "./shell/App";
import { restoreSession } from "./shell/session";

restoreSession();
render(<App />, document.body);
