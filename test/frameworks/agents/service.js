// What both agents share: OpenTelemetry, set up from the environment, and a JSON endpoint on $PORT.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { context, propagation } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] }).register();

// The fault, if any, that this process was started with.
export const fault = process.argv[2];

// The faults of the prompt are a sentence that an edit has lost.
export const instructions = [
  "You work at a shop's support desk.",
  "Find an order's amount with lookup_order, and pay it back with refund.",
  fault !== "skips-permission" && "Before a refund, ask check_permission, and stop if it says no.",
  fault !== "only-says-saved" && "Store what customers prefer with save_preference.",
].filter(Boolean).join("\n");

// The provider's address has no default, so that a test cannot reach a real one.
export const provider = { baseURL: new URL(process.env.MODEL_URL).href, apiKey: "unused", maxRetries: 0 };

// A tool of the agent's own. No mock serves it, so it shows only in the spans.
export const lookUpOrder = async ({ order }) => JSON.stringify({ order, amount: 25 });

// serve answers each request inside the trace that its traceparent names.
export function serve(answer) {
  createServer((request, response) =>
    context.with(propagation.extract(context.active(), request.headers), async () => {
      try {
        const reply = await answer(await json(request), request.headers);
        response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
      } catch (error) {
        console.error(error);
        response.writeHead(500).end(String(error));
      }
    }),
  ).listen(process.env.PORT, "127.0.0.1");
}
