// Carries out one agent session in the project that holds the working directory.
//
//   npm install @modelcontextprotocol/client tsx
//   npx tsx session.mts BUILDER [ARGUMENT...]
//
// BUILDER stands for your agent: it reads the feature as JSON, builds it, and prints its check.
import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

interface Reply {
  next: string;
  running?: boolean;
  why?: string;
  next_feature?: { id: string; title: string; steps: string[] };
  grade?: string;
  commit?: string;
}

const [builder, ...builderArguments] = process.argv.slice(2);
if (!builder) throw new Error("Name the builder's command.");

const client = new Client({ name: "session-example", version: "1" });
const env = process.env as Record<string, string>; // The project's commands may need more than PATH.
await client.connect(new StdioClientTransport({ command: "longhaul", args: ["serve"], env }));

async function call(name: string, args: Record<string, unknown> = {}): Promise<Reply> {
  const { content, isError } = await client.callTool({ name, arguments: args });
  const reply: Reply = JSON.parse(content[0].type === "text" ? content[0].text : "");
  if (isError) throw new Error(`${name} was refused: ${reply.why}. ${reply.next}`);
  return reply.running ? call(name, args) : reply; // The same call joins a long one.
}

try {
  const { next_feature: feature, next } = await call("start_session", { agent: "session-example" });
  if (feature) {
    const check = execFileSync(builder, builderArguments, { input: JSON.stringify(feature), encoding: "utf8" });
    const { grade } = await call("set_feature_pass", { id: feature.id, passes: true, check });
    const { commit } = await call("commit_checkpoint", { message: feature.title });
    console.log(`Feature ${feature.id} is ${grade}, in commit ${commit}.`);
  } else {
    console.log(next);
  }
} finally {
  await client.close();
}
