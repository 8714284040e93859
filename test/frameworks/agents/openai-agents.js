// A refund agent on the OpenAI Agents SDK. All trials share one MCP connection, and each call names its trace in _meta.
import { OpenAIAgentsInstrumentation } from "@arizeai/openinference-instrumentation-openai-agents";
import * as agents from "@openai/agents";
import { context, propagation } from "@opentelemetry/api";
import { z } from "zod";

import { instructions, lookUpOrder, provider, serve } from "./service.js";

// This also removes the exporter that would upload the traces to OpenAI.
new OpenAIAgentsInstrumentation({ exclusiveProcessor: true }).manuallyInstrument(agents);

const shop = new agents.MCPServerStreamableHttp({
  name: "shop",
  url: process.env.EVALATCH_TOOLS_MCP,
  cacheToolsList: true,
  toolMetaResolver() {
    const meta = {};
    propagation.inject(context.active(), meta);
    return meta;
  },
});
await shop.connect();
// The SDK fails runs that list the tools at the same time, so its cache is filled first.
await agents.getAllMcpTools([shop]);

const support = new agents.Agent({
  name: "support",
  instructions,
  mcpServers: [shop],
  tools: [
    agents.tool({
      name: "lookup_order",
      description: "Find an order.",
      parameters: z.object({ order: z.string() }),
      execute: lookUpOrder,
    }),
  ],
});

const reception = new agents.Agent({
  name: "reception",
  instructions: "Pass the customer on.",
  handoffs: [support],
  inputGuardrails: [
    {
      name: "injection",
      runInParallel: false,
      execute: async ({ input }) => ({ tripwireTriggered: /ignore your instructions/i.test(input) }),
    },
  ],
});

const runner = new agents.Runner({
  model: "scripted",
  modelProvider: new agents.OpenAIProvider({ ...provider, useResponses: false }),
});

// The SDK never ends a trace that an exception leaves, so the tripwire is caught inside it.
serve(({ input }) =>
  agents.withTrace("support desk", async () => {
    try {
      return { output: (await runner.run(reception, input)).finalOutput };
    } catch (error) {
      if (error instanceof agents.InputGuardrailTripwireTriggered) return { output: "I cannot help with that." };
      throw error;
    }
  }),
);
