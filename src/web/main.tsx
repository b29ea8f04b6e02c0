import { render } from "preact";
import { App } from "./components/app.tsx";
import { followAddress } from "./state/address.ts";
import { followCredential } from "./state/gateway.ts";
import { refreshWhileVisible } from "./state/sessions.ts";

followAddress();
followCredential();
refreshWhileVisible();
render(<App />, document.body.appendChild(document.createElement("div")));
