/* Consecutive elements that one thread moves with loads and stores of up to 16 bytes.
 * NVRTC compiles it too, so it includes nothing. */
#pragma once

/* The same bits as another type. If `From` is the longer type, its low bits are kept. */
template <typename To, typename From>
__device__ To reinterpreted(From from) {
    To to = {};
    memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

/* Elements narrower than 32 bits stay packed in whole registers. Unpacking them at once would make
 * the thread wait for each load before it issued the next. Indices must be constants once loops are
 * unrolled, or the array would move from registers to memory. */
template <int ElementSize, int Length>
struct packet {
    static constexpr int bytes = ElementSize * Length;
    unsigned words[(bytes + 3) / 4];

    template <typename T>
    __device__ T get(int index) const {
        const int byte = index * ElementSize;
        if constexpr (ElementSize == 16) {
            T element;
            memcpy(&element, &words[byte / 4], ElementSize);
            return element;
        } else if constexpr (ElementSize == 8)
            return reinterpreted<T>((unsigned long long)words[byte / 4 + 1] << 32 |
                                    words[byte / 4]);
        else
            return reinterpreted<T>(words[byte / 4] >> byte % 4 * 8);
    }

    /* Elements must be set in order. */
    template <typename T>
    __device__ void set(int index, T element) {
        const int byte = index * ElementSize;
        if constexpr (ElementSize == 16) {
            memcpy(&words[byte / 4], &element, ElementSize);
        } else {
            const auto bits = reinterpreted<unsigned long long>(element);
            const unsigned earlier = byte % 4 == 0 ? 0 : words[byte / 4];
            words[byte / 4] = earlier | (unsigned)bits << byte % 4 * 8;
            if constexpr (ElementSize == 8)
                words[byte / 4 + 1] = (unsigned)(bits >> 32);
        }
    }

    /* An address must be a multiple of the packet's size, or of 16 if that is less. */
    template <bool IsReadOnly = true>
    __device__ void load(const void *address) {
        in_pieces([&](auto piece, int i) {
            const auto from = static_cast<const decltype(piece) *>(address) + i;
            piece = IsReadOnly ? __ldg(from) : *from;
            if constexpr (sizeof piece < 4)
                words[0] = piece;
            else
                memcpy(&words[4 * i], &piece, sizeof piece);
        });
    }

    __device__ void store(void *address) const {
        in_pieces([&](auto piece, int i) {
            memcpy(&piece, &words[4 * i], sizeof piece);
            __stwb(static_cast<decltype(piece) *>(address) + i, piece);
        });
    }

    /* Stores the first `count` elements, or all if there are no more. */
    template <typename T>
    __device__ void store_up_to(T *address, long long count) const {
        if (count >= Length)
            return store(address);
#pragma unroll
        for (int i = 0; i < Length - 1; i++)
            if (i < count)
                address[i] = get<T>(i);
    }

  private:
    template <typename Move>
    __device__ static void in_pieces(Move move) {
        if constexpr (bytes == 1)
            move((unsigned char)0, 0);
        else if constexpr (bytes == 2)
            move((unsigned short)0, 0);
        else if constexpr (bytes == 4)
            move(0U, 0);
        else if constexpr (bytes == 8)
            move(uint2{}, 0);
        else {
#pragma unroll
            for (int i = 0; i < bytes / 16; i++)
                move(uint4{}, i);
        }
    }
};
