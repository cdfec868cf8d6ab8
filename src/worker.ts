// The entry of every worker thread.
import { parentPort } from 'node:worker_threads'
import { serve } from './executor/threads/serve.js'

serve(parentPort!)
