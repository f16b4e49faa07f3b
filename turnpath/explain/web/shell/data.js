/** What the page was written with: `dialogues`, the titles of `mistakes`, and a `metric`'s name. */

import { byId } from "./dom.js";

export const pageData = JSON.parse(byId("data").textContent);
