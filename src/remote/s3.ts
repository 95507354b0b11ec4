/** A remote in a bucket. AWS's SDK finds the credentials and the endpoint, backs off when it is throttled, and corrects a skewed clock. */
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  paginateListObjectsV2,
  PutObjectCommand,
  S3Client,
  type S3ClientConfig,
} from '@aws-sdk/client-s3';
import { codeOf, EpochfsError, messageOf } from '../system/errors.js';
import type { Backend, ByteRange, Listed } from './backend.js';

const CONFIG: S3ClientConfig = {
  // Other servers than Amazon's refuse the newer checksums. Every object is authenticated anyway.
  requestChecksumCalculation: 'WHEN_REQUIRED',
  responseChecksumValidation: 'WHEN_REQUIRED',
  followRegionRedirects: true,
  expectContinueHeader: false,
  maxAttempts: 4,
  requestHandler: { connectionTimeout: 5000, socketTimeout: 15_000 },
};
/** The SDK does not try again once an answer has begun to arrive. */
const [ATTEMPTS, PAUSE_MS] = [4, 200];
const REFUSALS = [400, 401, 403];

interface Failure extends Error {
  $metadata?: { httpStatusCode?: number };
}

function isFinal({ name, $metadata }: Failure): boolean {
  const status = $metadata?.httpStatusCode ?? 0;
  return name === 'CredentialsProviderError' || (status >= 300 && status < 500 && status !== 429);
}

export class S3Backend implements Backend {
  readonly #bucket: string;
  readonly #prefix: string;

  private constructor(
    private readonly client: S3Client,
    private readonly url: string,
  ) {
    const [bucket, ...prefix] = url.slice('s3://'.length).split('/');
    [this.#bucket, this.#prefix] = [bucket!, [...prefix, ''].join('/')];
  }

  /** A server of one's own seldom has a host name for each bucket, or a region. */
  static async open(url: string): Promise<S3Backend> {
    const { config } = new S3Client(CONFIG);
    const region = await config.region().catch(() => 'us-east-1');
    const forcePathStyle =
      (await config.serviceConfiguredEndpoint?.()) !== undefined ||
      !!(process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL);
    return new S3Backend(new S3Client({ ...CONFIG, region, forcePathStyle }), url);
  }

  list(folder: string): Promise<Listed[]> {
    const query = { Bucket: this.#bucket, Prefix: `${this.#prefix}${folder}/` };
    return this.#persisting(async () => {
      const found: Listed[] = [];
      for await (const { Contents = [] } of paginateListObjectsV2({ client: this.client }, { ...query }))
        for (const { Key, Size, LastModified } of Contents)
          found.push({ name: Key!.slice(this.#prefix.length), size: Size!, modified: Number(LastModified) });
      return found;
    });
  }

  get(name: string, range?: ByteRange): Promise<Buffer | undefined> {
    const command = new GetObjectCommand({
      ...this.#object(name),
      Range: range && `bytes=${range[0]}-${range[1] - 1}`,
    });
    return this.#persisting(async () => {
      const answer = await this.client
        .send(command)
        .catch((error: Error) => (error.name === 'NoSuchKey' ? undefined : Promise.reject(error)));
      return answer && Buffer.concat((await (answer.Body as Readable).toArray()) as Buffer[]);
    });
  }

  async put(name: string, data: Buffer): Promise<void> {
    await this.#persisting(() =>
      this.client.send(new PutObjectCommand({ ...this.#object(name), Body: data })),
    );
  }

  async delete(name: string): Promise<void> {
    await this.#persisting(() => this.client.send(new DeleteObjectCommand(this.#object(name))));
  }

  #object(name: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: this.#prefix + name };
  }

  async #persisting<T>(request: () => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await request();
      } catch (error) {
        if (
          attempt === ATTEMPTS ||
          isFinal(error as Failure) ||
          ((error as Error).name === 'TimeoutError' && attempt > 1)
        )
          throw this.#explained(error as Failure);
        await sleep(PAUSE_MS * 2 ** attempt * Math.random());
      }
    }
  }

  #explained(error: Failure): EpochfsError {
    if (error.name === 'NoSuchBucket')
      return new EpochfsError(
        'REMOTE_NOT_FOUND',
        `there is no bucket ${this.#bucket}`,
        'make it first, or check AWS_ENDPOINT_URL',
      );
    const isRefusal =
      error.name === 'CredentialsProviderError' || REFUSALS.includes(error.$metadata?.httpStatusCode ?? 0);
    return new EpochfsError(
      'REMOTE_UNAVAILABLE',
      `cannot ${isRefusal ? 'use' : 'reach'} ${this.url}: ${messageOf(error) || codeOf(error)}`,
      isRefusal
        ? 'check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and the region'
        : 'check the network and AWS_ENDPOINT_URL, then try again',
    );
  }
}
