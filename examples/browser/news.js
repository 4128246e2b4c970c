// Shows each message that is published to amq.topic with a key under "news".
import { Client } from "@stomp/stompjs";

const status = /** @type {HTMLElement} */ (document.getElementById("status"));
const news = /** @type {HTMLElement} */ (document.getElementById("news"));
const port = Number(new URLSearchParams(location.search).get("port") ?? 15674);

const client = new Client({
  brokerURL: `ws://localhost:${port}/ws`,
  // Every visitor can read this login, so a real one should be able to do no more than subscribe.
  connectHeaders: { login: "guest", passcode: "guest" },
  onConnect() {
    client.watchForReceipt("subscribed", () => (status.textContent = "Listening."));
    client.subscribe("/topic/news.#", (message) => {
      const item = document.createElement("li");
      item.textContent = message.body; // As text, never as HTML.
      news.prepend(item);
    }, { receipt: "subscribed" });
  },
  onStompError: (frame) => (status.textContent = frame.body),
  onWebSocketError: () => (status.textContent = "Cannot reach Postern; trying again."),
});
client.activate();
