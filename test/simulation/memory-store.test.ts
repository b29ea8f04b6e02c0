import { storeContract } from "../store/contract.ts";
import { MemoryStore } from "./memory-store.ts";

storeContract(async () => {
  const store = new MemoryStore();
  return async () => store;
});
