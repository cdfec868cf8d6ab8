// Importing this file starts an S3 server.
import { randomBytes } from 'node:crypto'
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3'
import { afterAll } from 'vitest'
import { leaseServer, testNeeding } from './lease.js'

process.env.AWS_EC2_METADATA_DISABLED = 'true'

const server = await leaseServer('s3')
const url = new URL(server?.url ?? 'http://127.0.0.1')

export const hasS3 = server !== undefined

/** `test` for what needs the server. */
export const testOnS3 = testNeeding(hasS3, 'Needs an S3 server: run scripts/install-moto.sh or set DOWNDRAFT_S3_URL.')

/**
 * Makes a bucket that is removed after this file's tests. Await it at the top of the file.
 * `uri` is `s3://name`, `storage` is the option that reaches it, and `client` is the SDK's own.
 */
export async function s3Bucket() {
  const name = `downdraft-test-${randomBytes(6).toString('hex')}`
  const credentials = {
    accessKeyId: decodeURIComponent(url.username) || 'downdraft',
    secretAccessKey: decodeURIComponent(url.password) || 'downdraft-secret',
  }
  const storage = { endpoint: url.origin, region: 'us-east-1', credentials, forcePathStyle: true }
  const client = new S3(structuredClone(storage))
  if (server) {
    await client.createBucket({ Bucket: name })
    afterAll(async () => {
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket: name })) {
        const Objects = Contents.map(({ Key }) => ({ Key }))
        if (Objects.length > 0) await client.deleteObjects({ Bucket: name, Delete: { Objects } })
      }
      await client.deleteBucket({ Bucket: name })
    })
  }
  return { name, uri: `s3://${name}`, storage, client }
}
